package completion

// transcript is a text that has been passed on, and so can only grow. The service repeats
// text in snapshots and on further streams, so each source keeps its own position in it.
type transcript []byte

// add takes the piece that follows position, and returns what is new in it. A source that
// is at the end, as a lone stream always is, has every piece added, however alike they are.
func (t *transcript) add(position *int, piece string) string {
	ahead := (*t)[*position:]
	shared := min(len(ahead), len(piece))
	if string(ahead[:shared]) != piece[:shared] { // it is no repeat after all
		*position = len(*t)
		shared = 0
	}
	*position += len(piece)
	*t = append(*t, piece[shared:]...)
	return piece[shared:]
}

// replace takes the whole text so far, and returns what is new in it. One that
// contradicts the transcript has nothing new.
func (t *transcript) replace(position *int, whole string) string {
	shared := min(len(*t), len(whole))
	if string((*t)[:shared]) != whole[:shared] {
		*position = len(*t)
		return ""
	}
	*position = 0
	return t.add(position, whole)
}
