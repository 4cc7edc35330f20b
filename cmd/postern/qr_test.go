package main

import (
	"image"
	"image/draw"
	"strings"
	"testing"

	qr "github.com/piglig/go-qr"
)

func TestADrawnQRCodeScansAsItsLink(t *testing.T) {
	const link, scale = "https://postern.example/console/login#ABCDEFGHIJKLMNOPQRSTUVWXYZ", 4
	drawing, err := drawQR(link)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSuffix(drawing, "\n"), "\n")
	screen := image.NewGray(image.Rect(0, 0, len([]rune(lines[0]))*scale, 2*len(lines)*scale))
	for row, line := range lines {
		for x, block := range []rune(line) {
			for half, lit := range []bool{block == '█' || block == '▀', block == '█' || block == '▄'} {
				if y := 2*row + half; lit {
					draw.Draw(screen, image.Rect(x*scale, y*scale, (x+1)*scale, (y+1)*scale), image.White, image.Point{}, draw.Src)
				}
			}
		}
	}
	if got, err := qr.Decode(screen); got != link {
		t.Errorf("the code scans as %q (%v), want %q:\n%s", got, err, link, drawing)
	}
}
