// Package compat holds no code. Its testdata has a database and a configuration
// from each release, and its tests see that this version opens them whole.
package compat
