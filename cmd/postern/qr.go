package main

import (
	"fmt"
	"strings"

	qr "github.com/piglig/go-qr"
)

// drawQR returns a QR code as text, with two rows of modules in each line. The
// light modules are the ink, which suits a dark terminal.
func drawQR(text string) (string, error) {
	code, err := qr.EncodeText(text, qr.Low)
	if err != nil {
		return "", fmt.Errorf("draw the QR code: %w", err)
	}
	const border = 4 // The quiet zone that scanners need. Module reports light outside the code.
	blocks := map[[2]bool]string{{false, false}: "█", {false, true}: "▀", {true, false}: "▄", {true, true}: " "}
	var drawing strings.Builder
	for y := -border; y < code.Size()+border; y += 2 {
		for x := -border; x < code.Size()+border; x++ {
			drawing.WriteString(blocks[[2]bool{code.Module(x, y), code.Module(x, y+1)}])
		}
		drawing.WriteByte('\n')
	}
	return drawing.String(), nil
}
