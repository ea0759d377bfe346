// shapes: calls a method through an interface until it is killed.
package main

type shape interface{ area(scale int) int }

// With two words and a value receiver, a call through the interface passes a wrapper.
type box struct{ width, height int }

// Too large to be inlined without a profile.
func (b box) area(scale int) int {
	for i := 0; i < 12; i++ {
		scale = scale*b.width + scale>>3 + scale>>5 + scale>>7 + scale>>9 + scale>>11
		scale = scale*b.height + scale>>2 + scale>>4 + scale>>6 + scale>>8 + scale>>10
		scale = scale*scale + scale>>12 + scale>>14 + scale>>16 + scale>>18 + scale>>20
	}
	return scale
}

// Always inlined, so only the tree of inlined calls shows that the hot call is here.
func measure(s shape, scale int) int {
	return s.area(scale)
}

var chosen shape = box{3, 5}

func main() {
	for scale := 1; ; {
		scale += measure(chosen, scale)
	}
}
