package seams

import "fmt"

// Code says what went wrong. Callers match it after errors.As.
type Code string

// The codes.
const (
	BadID         Code = "bad id"
	BadWeight     Code = "bad weight"
	Duplicate     Code = "duplicate"
	UnknownTariff Code = "unknown tariff"
)

// Error is the error of every seam.
type Error struct {
	Code Code
	Spec string
	Err  error
}

func (e *Error) Error() string {
	return fmt.Sprintf("violates REQ %s: %s", e.Spec, e.Code)
}

func (e *Error) Unwrap() error { return e.Err }
