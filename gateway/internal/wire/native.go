package wire

// Native is what a request says only to an upstream of the client's own protocol. Any other
// gets a stand-in, or loses nothing that matters, so these are not named as unknown fields.
type Native struct {
	// Extra takes the place of Request.Extra, unless it is nil.
	Extra []byte
	// ToolFields has the Extra of some tools, by name.
	ToolFields map[string][]byte
	// Restores names the entries of Request.Dropped that Extra makes up for.
	Restores Dropped
}
