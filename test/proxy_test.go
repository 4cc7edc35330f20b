package test

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/web/webtest"
	"postern/test/internal/rig"
)

// caddyfile passes on only the console, under a prefix, with a certificate that Caddy makes itself.
const caddyfile = `{
	admin off
	skip_install_trust
	auto_https disable_redirects
}
https://%s {
	bind 127.0.0.1
	tls internal
	handle /ops/postern/console* {
		uri strip_prefix /ops/postern
		reverse_proxy %s
	}
}
`

// startCaddy returns the address at which a browser reaches the rig through the real Caddy.
func startCaddy(t *testing.T, r *rig.Rig) string {
	t.Helper()
	rig.Need(t, "caddy")
	address := loopback.Reserve(t) // Caddy does not say which port it has picked.
	dir := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "Caddyfile"), fmt.Appendf(nil, caddyfile, address, r.URL()), 0o600))
	cmd := exec.Command("caddy", "run")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
	rig.Serve(t, cmd, `(certificate obtained successfully)`)
	return "https://" + address + "/ops/postern"
}

// scanQR reads the code in a command's output with zbar, as a phone would from a dark terminal.
func scanQR(t *testing.T, output string) string {
	t.Helper()
	const scale = 4
	lines := strings.Split(output, "\n")
	screen := image.NewGray(image.Rect(0, 0, 100*scale, 2*len(lines)*scale))
	for row, line := range lines {
		for x, block := range []rune(line) {
			for half, lit := range []bool{block == '█' || block == '▀', block == '█' || block == '▄'} {
				if y := 2*row + half; lit {
					draw.Draw(screen, image.Rect(x*scale, y*scale, (x+1)*scale, (y+1)*scale), image.White, image.Point{}, draw.Src)
				}
			}
		}
	}
	var picture bytes.Buffer
	assert.NoError(t, png.Encode(&picture, screen))
	dir := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "screen.png"), picture.Bytes(), 0o600))
	return strings.TrimSpace(tool(t, dir, "zbarimg", "--quiet", "--raw", "--nodbus", "screen.png"))
}

func TestAScannedQRCodeOpensTheConsoleBehindAnHTTPSProxyWithAPrefix(t *testing.T) {
	r := newRig(t).Start()
	base := startCaddy(t, r)
	printed := r.Postern("console", "--qr", "--url", base)
	link := scanQR(t, printed)
	assert.Contains(t, link, base+"/console/login#")
	assert.Contains(t, printed, link+"\n")

	p := webtest.Visit(t, "about:blank")
	_, err := chromedp.Call(p.Ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	assert.NoError(t, err)
	p.Do(chromedp.Navigate(link))
	p.Find("#gateway-state .pill")
	p.Click("#halt-all")
	p.See("#gateway-state", "Halted")
	assert.Equal(t, "halts of everything", r.Metric(`postern_halted{scope="all"}`), 1)
}
