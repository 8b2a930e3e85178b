// Package flatpricer charges one price, whatever the weight.
//
//spec:scope spec://parcels/PROP-001#prices r=2
package flatpricer

import "example.com/parcels/internal/seams"

// FlatPricer is the flat tariff.
//
//spec:cell seam=Pricer variant=flat
type FlatPricer struct{ price seams.Cents }

var _ seams.Pricer = (*FlatPricer)(nil)

// New returns the tariff.
func New(price seams.Cents) *FlatPricer { return &FlatPricer{price: price} }

// Price implements seams.Pricer.
func (p *FlatPricer) Price(parcel seams.Parcel) (seams.Cents, error) {
	if parcel.Grams <= 0 {
		return 0, &seams.Error{Code: seams.BadWeight, Spec: "spec://parcels/PROP-001#prices"}
	}
	return parcel.Service.Charge(p.price), nil
}
