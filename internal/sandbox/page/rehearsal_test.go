package page_test

import (
	"bufio"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"postern/internal/app"
	"postern/internal/control"
	"postern/internal/harness/assert"
	"postern/internal/rpc"
)

// rehearse shows the page of `postern sandbox` on an empty home, which gets the example profiles.
func rehearse(t *testing.T) tab {
	t.Helper()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	options := app.Options{Home: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")}, Log: slog.New(slog.DiscardHandler)}
	go func() {
		ended <- app.Sandbox(t.Context(), options, "127.0.0.1:0", out)
		out.Close()
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if url, ok := strings.CutPrefix(lines.Text(), "The sandbox is open at "); ok {
			printed.Close()
			p := visit(t, url)
			p.write("@kim")
			p.See("#completions b", "@Kimmy") // The gateway is connected, and has made her role.
			p.write("\b\b\b\b")
			return p
		}
	}
	t.Fatal("the sandbox did not print its address")
	return tab{}
}

func TestTheExamplesHandOff(t *testing.T) {
	p := rehearse(t)
	p.send("@Stella ask Bob for the numbers")
	p.read(1, "Here is the report: Bob counts 42 orders")
	p.See("#messages .author", "you", "Stella", "Bob", "Stella")
}

func TestTheExamplesLoopUntilHeldAndContinueOnce(t *testing.T) {
	p := rehearse(t)
	p.send("@Kimmy thank Bob")
	p.read(1, "no progress")
	p.See(".buttons button:enabled", "Continue", "Halt")
	p.See(".message:has(.buttons) .mention", "@you")

	p.Click(".buttons button")
	p.read(2, "no progress")
	p.wantFocus("text")
	p.Do(chromedp.DoubleClick(chromedp.CSS(".buttons button"))) // Only the second half of a double click.
	p.send("nobody is addressed")
	p.read(1, "nobody is addressed")
	p.read(2, "no progress")
	p.See(".buttons button:enabled", "Continue", "Halt") // Those of the first notice are spent.
	p.See("#problem:not([hidden])")
}

func TestTheExampleJobIsRunByHandAndItsMailIsShown(t *testing.T) {
	p := rehearse(t)
	p.Click("a.desk")
	p.Find("body:has(.job button)") // A click does not outlast the navigation.
	p.Click(`button[value="stella/price-check"]`)
	p.Find("body:has(.job button:enabled) article") // The page follows until the job has ended.
	p.See("article th", "Item", "Yesterday", "Today")
	p.See("article .small b", "Stella")
	p.Click(`header a[href="/"]`)
	p.Find("#composer")
	p.read(1, "Coffee has dropped")
}

func TestHaltStopsTheExamplesLongTurn(t *testing.T) {
	p := rehearse(t)
	p.send("@Bob take your time")
	p.See("#typing", "Postern is typing…")
	p.See("#profiles li:has(.working) b", "Bob")
	p.send("HALT")
	p.read(1, "Halted #general; 1 turn stopped.")
	p.See("#halted", "Halted by you: #general. RESUME here lifts the halt.")
	p.send("RESUME")
	p.read(1, "Resumed #general.")
	p.See("#halted", "")
	p.See("#messages .author", "you", "you", "Postern", "you", "Postern")
}

func TestTheExampleCouncilDeliberatesOnAScratchRepository(t *testing.T) {
	p := rehearse(t)
	p.send("/deliberate add a cache?")
	p.See("#channels ul .unread .label", "add a cache?")
	p.Click("#channels ul .unread")
	p.read(1, "add-a-cache of a scratch repository")
	p.read(1, "Reviewed: 2 of 2 critics answered.")
	p.See(".buttons button:enabled", "Plan and build in example/site")
	p.Click(".preview summary")
	p.Await(`document.querySelector(".preview pre").textContent.includes("add a cache?")`, `document.body.innerText`)

	p.Click(".buttons button")
	p.read(1, "Run 1 is in #Run 1 · example/site add a cache?")
	p.read(1, "Handed to the pipeline")
	p.Do(chromedp.Click(chromedp.Search(`//*[@id="channels"]//a[span="queue"]`)))
	p.read(1, "Runs:")
}

func TestAChannelsHaltShowsInItsThreads(t *testing.T) {
	p := rehearse(t)
	p.Click("#new-thread")
	p.Do(chromedp.SendKeys(chromedp.CSS("#thread-name"), "Plans"), chromedp.Evaluate[chromedp.Void](`document.getElementById("thread-text").value = "hello"`))
	p.Click("#thread-create")
	p.Await(`document.getElementById("title").textContent.includes("Plans")`, `document.body.innerText`)
	p.send("HALT #general")
	p.See("#halted", "Halted by you: #general. RESUME there lifts the halt.")
	p.Do(chromedp.Click(chromedp.Search(`//*[@id="channels"]//a[span="research"]`)))
	p.See("#halted", "")
}

func TestARemedyNamesTheHomeThatReachesTheSandbox(t *testing.T) {
	p := rehearse(t)
	p.send("/retry run: 7")
	p.read(1, "`postern runs`")
	p.Find(".home code")
	flag, err := chromedp.Run(p.Ctx, chromedp.Evaluate[string](`document.querySelector(".home code").textContent`))
	assert.NoError(t, err)
	home, err := strconv.Unquote(strings.TrimPrefix(flag, "--home "))
	assert.NoError(t, err)
	assert.NoError(t, app.Query(t.Context(), app.Options{Home: home}, func(to rpc.Caller) error {
		status, err := control.AskStatus.Call(t.Context(), to, struct{}{})
		assert.Equal(t, "the sandbox answers", status.Sandbox, true)
		return err
	}))
}

func TestThePagesPassAxe(t *testing.T) {
	p := rehearse(t)
	p.WantAccessible()
	p.send("@Kimmy thank Bob")
	p.read(1, "no progress")
	p.send("/halt scope: Stella")
	p.Find("#profiles .halted")
	p.write("/")
	p.Find("#completions li")
	p.WantAccessible()

	p.Click("a.desk")
	p.Find("body:has(.job button)")
	p.WantAccessible()
}
