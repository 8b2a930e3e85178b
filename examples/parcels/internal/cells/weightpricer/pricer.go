// Package weightpricer charges by the kilogram.
//
//spec:scope spec://parcels/PROP-001#prices r=2
package weightpricer

import "example.com/parcels/internal/seams"

// WeightPricer is the weight tariff.
//
//spec:cell seam=Pricer variant=weight
type WeightPricer struct{ perKilo seams.Cents }

var _ seams.Pricer = (*WeightPricer)(nil)

// New returns the tariff.
func New(perKilo seams.Cents) *WeightPricer { return &WeightPricer{perKilo: perKilo} }

// Price implements seams.Pricer.
func (p *WeightPricer) Price(parcel seams.Parcel) (seams.Cents, error) {
	if parcel.Grams <= 0 {
		return 0, &seams.Error{Code: seams.BadWeight, Spec: "spec://parcels/PROP-001#prices"}
	}
	kilos := (parcel.Grams + 999) / 1000
	return parcel.Service.Charge(seams.Cents(kilos) * p.perKilo), nil
}
