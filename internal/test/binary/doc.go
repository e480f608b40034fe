// Package binary tests the built program as a user meets it: its commands, its files and
// the gateway that it runs, in a throwaway home and in front of simulated upstreams.
package binary
