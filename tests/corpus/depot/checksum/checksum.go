// Package checksum has a function written in assembly.
package checksum

// Flush does nothing, on every architecture.
func Flush()
