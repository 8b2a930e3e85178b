// Package tray has types near the compiler's limit on the element of a channel.
package tray

const slots = 4

type sheet [100_000]byte

type tray struct {
	name string
	grid [slots][slots]byte
}

var trays chan tray
