// Package e2e tests the built binary together with other programs. The tests
// have the build tag e2e and need Linux; `make e2e` runs them.
//
// They run in a network namespace that has nothing but loopback, so neither the
// gateway nor a third-party client can reach a real service. A program that is
// missing fails the test and is named with the way to install it.
package e2e
