package main

import (
	"slices"
	"strings"
	"testing"
)

func TestAnOutlineHasNoParameterNamesOrAliases(t *testing.T) {
	o := outlineOf(input{"a.go", `package p
import (tm "time"; time "example.com/other")
func New[T any](a, b tm.Time, rest ...time.X) (made *Box[T], err error) { return }
type Box[T any] struct {
	At, Until tm.Time // when
	*tm.Timer
	Hook func(name string)
}
func (b *Box[T]) Open() {}
type Clock interface { Now() tm.Time; ~int | ~uint }
type Alias = map[string]tm.Month
const (A Kind = iota + 1; _; C)
const Text = "two  blanks"
var Err = errors.New("any text")
var Pool = &Box[int]{At: x}`})
	var got []string
	for _, d := range o.Declarations {
		got = append(got, strings.TrimPrefix(d.Owner+"."+d.Name, ".")+" "+d.Kind+" "+d.Type)
	}
	want := []string{
		"New func [T any](time.Time, time.Time, ...other.X) (*Box[T], error)",
		"Box type [T any] struct",
		"Box.At field time.Time",
		"Box.Until field time.Time",
		"Box.Timer embedded *time.Timer",
		"Box.Hook field func(string)",
		"Box.Open method ()",
		"Clock type interface",
		"Clock.Now method () time.Time",
		"Clock. embedded ~int | ~uint",
		"Alias type = map[string]time.Month",
		"A const Kind = iota + 1 (iota = 0)",
		"C const Kind = iota + 1 (iota = 2)",
		`Text const = "two  blanks"`,
		"Err var = errors.New(...)",
		"Pool var = &Box[int]{...}",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
	if d := o.Declarations[0]; len(d.Params) != 3 || !slices.Equal(d.Results, []string{"*Box[T]", "error"}) {
		t.Errorf("New is %+v", d)
	}
}
