// Package deploy holds the manifests and their tests, and no code.
package deploy
