package adjust

// NewDraft lets tests choose the adjustments.
var NewDraft = newDraft

// Names lists the rows of the table, in order.
func Names() (names []string) {
	for _, row := range table {
		names = append(names, row.name)
	}
	return names
}
