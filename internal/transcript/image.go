package transcript

import (
	"net/http"

	"postern/adapters"
)

// Images returns the files of lines that models can look at. The type is read
// from the content, since servers refuse an image whose stated type is wrong.
func Images(lines []adapters.Line) []adapters.File {
	var images []adapters.File
	for _, line := range lines {
		for _, file := range line.Files {
			switch file.Type = http.DetectContentType(file.Data); file.Type {
			case "image/png", "image/jpeg", "image/gif", "image/webp":
				images = append(images, file)
			}
		}
	}
	return images
}
