// Package version names this build.
package version

// Number is the semantic version of x-adapter. The Node tool ended at 0.1.
const Number = "0.3.0"
