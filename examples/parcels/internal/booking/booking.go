// Package booking is the core: it knows the seams, and no cell.
//
//spec:scope spec://parcels/PROP-001#booking r=1
package booking

import "example.com/parcels/internal/seams"

// Desk books parcels.
type Desk struct {
	Pricer seams.Pricer
	Ledger seams.Ledger
}

// Book prices a parcel and records it.
func (d Desk) Book(label string, grams int, service seams.Service) (seams.Entry, error) {
	id, err := seams.ParseParcelID(label)
	if err != nil {
		return seams.Entry{}, err
	}
	price, err := d.Pricer.Price(seams.Parcel{ID: id, Grams: grams, Service: service})
	if err != nil {
		return seams.Entry{}, err
	}
	return d.Ledger.Record(id, price)
}
