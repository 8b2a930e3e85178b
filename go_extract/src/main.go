// Command go_extract turns Go source text into facts.
//
// It speaks JSON-RPC 2.0 with LSP framing on standard input and output, and
// ends at end of input. It never reads a file: each request carries the text.
//
//	initialize {}                             the protocol version
//	read       {files, target}                header, declarations and mentions of each file
//	match      {constraints, target}          whether the target satisfies each constraint
//	symbols    {files}                        declarations and members as they are spelled, with docs
//	prose      {files}                        where the comments and the literals of each file are
//	extract    {files, invariant_markers?}    facts and //spec: markers of each file
//	outline    {files}                        declarations of each file, with their types
//	survey     {files}                        functions, suppressions, skips and stubs of each file
//	locate     {file, text, line, character}  what the names at one place refer to
package main

import (
	"fmt"
	"os"
)

func main() {
	if err := serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "go_extract:", err)
		os.Exit(1)
	}
}
