// Package label prints labels.
package label

import (
	_ "embed"
	"fmt"

	"example.com/depot/label/internal/pad"
)

//go:embed header.txt
var header heading

// Line is one line of a label.
func Line(title string, values ...any) string {
	return string(header) + pad.Right(title) + fmt.Sprint(values)
}
