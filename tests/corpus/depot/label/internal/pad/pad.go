// Package pad is private to label.
package pad

// Right adds a space.
func Right(text string) string { return text + " " }
