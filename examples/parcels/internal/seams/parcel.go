// Package seams holds the interfaces that cells implement, and the values that cross them.
//
//spec:scope spec://parcels/PROP-001#booking r=1
package seams

import "regexp"

// ParcelID names a parcel.
type ParcelID string

// Cents is an amount of money.
type Cents int64

// Service is how fast a parcel travels.
type Service int

// The services.
const (
	Standard Service = iota
	Express
)

// Parcel is what a customer hands in.
type Parcel struct {
	ID      ParcelID
	Grams   int
	Service Service
}

var idPattern = regexp.MustCompile(`^P[0-9]+$`)

// ParseParcelID accepts only a well-formed id.
//
//spec:implements spec://parcels/PROP-001#ids r=1
func ParseParcelID(text string) (ParcelID, error) {
	if !idPattern.MatchString(text) {
		return "", &Error{Code: BadID, Spec: "spec://parcels/PROP-001#ids"}
	}
	return ParcelID(text), nil
}

// Charge is the price of a service, given the price of the standard one.
//
//spec:implements spec://parcels/PROP-001#prices r=2
func (s Service) Charge(standard Cents) Cents {
	switch s {
	case Express:
		return 2 * standard
	case Standard:
	}
	return standard
}
