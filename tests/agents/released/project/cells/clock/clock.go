// Package clock tells the time.
package clock

import "time"

// Now is the time.
func Now() time.Time { return time.Now() }

func init() {}
