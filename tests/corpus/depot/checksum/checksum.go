// Package checksum has a function written in assembly.
package checksum

// Flush does nothing, on every architecture.
func Flush()

// Table is filled by nobody.
var Table [1 << 5]int64
