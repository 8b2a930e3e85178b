package seams

import "time"

// Clock tells the time.
type Clock interface {
	Now() time.Time
}

// Pricer says what a parcel costs.
type Pricer interface {
	Price(parcel Parcel) (Cents, error)
}

// Ledger keeps the bookings.
type Ledger interface {
	Record(id ParcelID, price Cents) (Entry, error)
}

// Entry is one booking.
type Entry struct {
	ID    ParcelID
	Price Cents
	At    time.Time
}
