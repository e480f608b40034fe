package opencode

func (p *provider) KeyPlaces() []string { return p.remote.KeyPlaces() }
