// Package registry is the composition root: the one package that imports cells.
//
//spec:scope spec://parcels/PROP-001#tariffs r=1
package registry

import (
	"time"

	"example.com/parcels/internal/booking"
	"example.com/parcels/internal/cells/flatpricer"
	"example.com/parcels/internal/cells/memoryledger"
	"example.com/parcels/internal/cells/weightpricer"
	"example.com/parcels/internal/seams"
)

type wallClock struct{}

func (wallClock) Now() time.Time { return time.Now() }

// Pricer selects a tariff by name.
func Pricer(tariff string) (seams.Pricer, error) {
	switch tariff {
	case "flat":
		return flatpricer.New(500), nil
	case "weight":
		return weightpricer.New(200), nil
	}
	return nil, &seams.Error{Code: seams.UnknownTariff, Spec: "spec://parcels/PROP-001#tariffs"}
}

// Open wires a desk.
func Open(tariff string) (booking.Desk, error) {
	pricer, err := Pricer(tariff)
	return booking.Desk{Pricer: pricer, Ledger: memoryledger.New(wallClock{})}, err
}
