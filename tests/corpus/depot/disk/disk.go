// Package disk has a file for each platform, and one behind a tag.
package disk

// Path names a data file.
func Path(name string) string { return folder() + name }
