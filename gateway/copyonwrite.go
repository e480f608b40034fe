package gateway

// copyOnWrite builds an edited version of a list without changing the list. It
// allocates nothing until an item changes. Call put or remove once for each index, in order.
type copyOnWrite[T any] struct {
	original []T
	edited   []T // nil until the first change
}

// put keeps item in place of original[i]. changed says whether the two differ.
func (c *copyOnWrite[T]) put(i int, item T, changed bool) {
	if changed {
		c.startCopy(i)
	}
	if c.changed() {
		c.edited = append(c.edited, item)
	}
}

// remove leaves original[i] out.
func (c *copyOnWrite[T]) remove(i int) { c.startCopy(i) }

// startCopy copies the items before index i, unless an earlier change has started the copy.
func (c *copyOnWrite[T]) startCopy(i int) {
	if !c.changed() {
		c.edited = make([]T, i, len(c.original))
		copy(c.edited, c.original)
	}
}

func (c *copyOnWrite[T]) changed() bool { return c.edited != nil }

func (c *copyOnWrite[T]) items() []T {
	if c.changed() {
		return c.edited
	}
	return c.original
}
