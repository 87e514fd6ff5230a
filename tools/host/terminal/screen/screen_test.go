package screen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func fed(output string) *Screen {
	s := New(func(string) {})
	s.Feed([]byte(output))
	return s
}

func TestText(t *testing.T) {
	full := strings.Repeat("x", Cols)
	for name, c := range map[string]struct{ output, want string }{
		"colours":                 {"\x1b[1;31mred\x1b[m \x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "red link"},
		"a progress line":         {"10% of it\r\x1b[K100%", "100%"},
		"tabs and backspace":      {"a\tb\bc", "a       c"},
		"a full row":              {full + "\r\nnext", full + "\nnext"},
		"erasing at the margin":   {full + "\x1b[Ky", full + "\ny"},
		"no wrapping":             {"\x1b[?7l" + full + "yz", full[1:] + "z"},
		"wide characters":         {strings.Repeat("漢", 61), strings.Repeat("漢", 60) + "\n漢"},
		"wide at the margin":      {full[1:] + "漢", full[1:] + "\n漢"},
		"half of a wide one":      {"漢字\x1b[2Gx", " x字"},
		"combining marks":         {"e\u0301😀\u200dx\x1b[4Gy", "e\u0301😀\u200dy"},
		"bad UTF-8":               {"a\xe6b\xffc", "a\ufffdb\ufffdc"},
		"inserting and deleting":  {"abcd\x1b[2G\x1b[2@\x1b[5G\x1b[P\x1b[G\x1b[4hz", "za  bd"},
		"lines":                   {"a\r\nb\r\nc\x1b[2H\x1b[Lx\x1b[H\x1b[M", "x\nb\nc"},
		"a region":                {"a\r\nb\r\nc\r\nd\x1b[2;3r\x1b[3H\nx", "a\nc\nx\nd"},
		"a region at the top":     {"a\r\nb\r\nfoot\x1b[1;2r\x1b[2H\nc", "a\nb\nc\nfoot"},
		"scrolling back":          {"a\x1b[H\x1bMb", "b\na"},
		"the alternate screen":    {"shell\x1b[?1049h\x1b[Hpager", "pager"},
		"leaving it":              {"shell\x1b[?1049h\x1b[9Hpager\x1b[?1049l!", "shell!"},
		"line drawing and repeat": {"\x1b(0lq\x1b[2bk\x1b(Bq", "┌───┐q"},
		"a private u":             {"a\x1b7bc\x1b[?u\x1b[>1ud", "abcd"},
		"clear":                   {strings.Repeat("old\r\n", 50) + "\x1b[H\x1b[2J\x1b[3Jnew", "new"},
	} {
		if got := fed(c.output).Text(0); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestScrollbackIsBounded(t *testing.T) {
	s := fed("")
	for i := range 5000 {
		s.Feed(fmt.Appendf(nil, "\r\n%d", i))
	}
	if rows := strings.Split(s.Text(0), "\n"); len(rows) != Scrollback+Rows || rows[0] != "3968" || s.Text(2) != "4998\n4999" {
		t.Errorf("%d rows from %q to %q", len(rows), rows[0], s.Text(2))
	}
	flood := []byte(strings.Repeat("y\r\n", 2000))
	if allocations := testing.AllocsPerRun(3, func() { s.Feed(flood) }); allocations > 0 {
		t.Errorf("a flood made %v allocations", allocations)
	}
}

func TestUnwrapped(t *testing.T) {
	long := strings.Repeat("漢 word", 900)
	if got := fed(long + "\r\nnext").Unwrapped(); got != long+"\nnext" {
		t.Errorf("got %q", got)
	}
}

func TestDigestFollowsOnlyTheText(t *testing.T) {
	digest := fed("a b").Digest()
	if fed("a b\x1b]0;title\a\r\x1b[Ka\x1b[Cb ").Digest() != digest || fed("ab").Digest() == digest {
		t.Error("the digest does not follow the text")
	}
}

func TestQueriesAndTitle(t *testing.T) {
	var replies []string
	s := New(func(reply string) { replies = append(replies, reply) })
	s.Feed([]byte("\x1b]0;✳ a; b\a漢\x1b[6n\x1b[c\x1b[?2004h\x1b[?2004$p\x1b[?2026$p\x1b]11;?\x1b\\"))
	want := []string{"\x1b[1;3R", "\x1b[?62;22c", "\x1b[?2004;1$y", "\x1b[?2026;0$y", "\x1b]11;rgb:0000/0000/0000\x1b\\"}
	if !slices.Equal(replies, want) || s.Title() != "✳ a; b" || s.Text(0) != "漢" {
		t.Errorf("replies %q, title %q, text %q", replies, s.Title(), s.Text(0))
	}
}

func TestFresh(t *testing.T) {
	for name, c := range map[string]struct{ before, typed, after, want string }{
		"a command":          {"done\r\n$ ", "echo done", "echo done\r\ndone\r\n$ ", "done\n$"},
		"half an echo":       {"$ ", "echo done; sleep 9", "echo done; sl", ""},
		"the same words":     {">>> ", "42", "42\r\n42\r\n", "42"},
		"cat":                {"", "hello", "hello\r\nhello\r\n", "hello"},
		"no echo":            {"Name: ", "Bob", "\r\nHello Bob\r\n", "Hello Bob"},
		"typed ahead":        {"$ sleep 1\r\n", "echo done", "echo done\r\n$ echo done\r\n", ""},
		"several lines":      {">>> ", "if 1:\n  2\n", "if 1:\r\n...   2\r\n... \r\n2\r\n", "...\n2"},
		"a wrapped echo":     {"$ ", strings.Repeat("done ", 50), strings.Repeat("done ", 50) + "\r\nok", "ok"},
		"an agent's repeat":  {"", "fix it and then say DONE", "❯ fix it and\r\n  then say DONE\r\nWorking", "Working"},
		"a repaint":          {"old\r\nfooter\r\n", "", "\x1b[2A\x1b[Kold\r\nnew\x1b[K\r\nfooter\r\n", "new"},
		"a cleared screen":   {"done\r\n$ ", "again", "again\r\n\x1b[H\x1b[2Jdone", "done"},
		"a pager that ends":  {"old\r\n\x1b[?1049hpage\r\n:", "q", "\x1b[?1049lnew", "new"},
		"a pager that moves": {"\x1b[?1049hone\r\ntwo\r\n", "", "three", "three"},
	} {
		s := fed(c.before)
		s.Mark(c.typed, false)
		if s.Feed([]byte(c.after)); s.Fresh() != c.want {
			t.Errorf("%s: got %q, want %q", name, s.Fresh(), c.want)
		}
	}
}

func TestFindAPromptWithOrWithoutItsSpace(t *testing.T) {
	for _, pattern := range []string{`>>> $`, `>>>$`} {
		if _, found := fed(">>> ").Find(regexp.MustCompile(pattern)); !found {
			t.Errorf("%q was not found", pattern)
		}
	}
}

func TestAnyOutputInAnyPieces(t *testing.T) {
	number := rapid.SampledFrom([]string{"", "0", "1", "2", "3", "4", "6", "7", "32", "38", "48;5", "119", "120", "1049", "2147483647", "99999999999999999999"})
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"漢", "\u0301", "\r", "\n", "\b", "\t", "\x1b7", "\x1b8", "\x1bM", "\x1bH", "\x1b]0;", "\a", "\xe6", strings.Repeat("x", Cols-1)}),
		rapid.Custom(func(t *rapid.T) string {
			return "\x1b[" + rapid.StringMatching(`\??`).Draw(t, "prefix") + number.Draw(t, "first") + ";" + number.Draw(t, "second") +
				rapid.StringMatching(`[@-~]`).Draw(t, "final")
		}),
	)
	rapid.Check(t, func(t *rapid.T) {
		output := strings.Join(rapid.SliceOfN(piece, 50, 300).Draw(t, "output"), "")
		whole, pieces := fed(output), fed("")
		for i := range len(output) {
			if pieces.Feed([]byte{output[i]}); i%200 == 0 {
				pieces.Find(regexp.MustCompile("never"))
				pieces.Mark("x", false)
			}
		}
		if text := whole.Text(0); text != pieces.Text(0) || !utf8.ValidString(text) {
			t.Fatalf("%q, but in pieces %q", text, pieces.Text(0))
		}
		if picture := whole.Picture(0); textOf(picture) != whole.Text(0) {
			t.Fatalf("the picture reads %q, and the screen %q", textOf(picture), whole.Text(0))
		}
	})
}

func textOf(picture Picture) string {
	var rows []string
	if !picture.FullScreen {
		rows = picture.Past
	}
	for _, runs := range picture.Rows {
		var row string
		for _, run := range runs {
			row += run.Text
		}
		rows = append(rows, strings.TrimRight(row, " "))
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

func TestLooks(t *testing.T) {
	for output, want := range map[string][]Run{
		"a\x1b[7mb \x1b[27mc":                {{Text: "a"}, {Text: "b ", Reverse: true}, {Text: "c"}},
		"\x1b[1;31;104ma\x1b[22;49mb\x1b[mc": {{Text: "a", Bold: true, Ink: 2, Paper: 13}, {Text: "b", Ink: 2}, {Text: "c"}},
		"\x1b[38;5;7;48;2;255;0;0;2ma":       {{Text: "a", Ink: 8, Paper: 197, Faint: true}},
		"\x1b[4:3;58:5:1ma\x1b[4:0mb":        {{Text: "a", Underline: true}, {Text: "b"}},
		"\x1b[>4;1ma\x1b[38;9;7mb":           {{Text: "ab"}},
		"\x1b7\x1b[7m\x1b8a漢e\u0301─":        {{Text: "a"}, {Text: "漢", Columns: 2}, {Text: "e\u0301", Columns: 1}, {Text: "─", Columns: 1}},
	} {
		if got := fed(output).Picture(0).Rows[0]; !slices.Equal(got, want) {
			t.Errorf("%q: got %+v, want %+v", output, got, want)
		}
	}
}

func TestAPictureHasTheCursorAndOnlyNewScrollback(t *testing.T) {
	picture := fed("a\r\nb\r\nc" + strings.Repeat("\r\n", Rows) + "漢\x1b[?25l").Picture(1)
	if !slices.Equal(picture.Past, []string{"b", "c"}) || picture.PastEnd != 3 || picture.Cursor != (Cursor{X: 2, Y: Rows - 1, Hidden: true}) {
		t.Errorf("%+v", picture)
	}
}

// Whatever a program writes, and wherever that is cut, the screen is the same bounded text with no control characters.
func FuzzScreen(f *testing.F) {
	f.Add("a\x1b[1;31m漢e\u0301\x1b[2;3r\x1b[9L\x1b[?1049h\x1b(0q\x1b]0;title\a\x1b[6n\x1b[200b\t\xe6", uint8(3))
	f.Add(strings.Repeat("x", Cols)+"\b\x1b[4h😀\x1b7\x1bM\x1b8\x1b[3P\x1bP$qm\x1b\\\r\n", uint8(0))
	f.Fuzz(func(t *testing.T, output string, size uint8) {
		whole, pieces := fed(output), fed("")
		for piece := range slices.Chunk([]byte(output), int(size)+1) {
			pieces.Feed(piece)
		}
		text := whole.Text(0)
		if text != pieces.Text(0) || whole.Title() != pieces.Title() || text != textOf(whole.Picture(0)) {
			t.Fatalf("%q, but in pieces %q, and as a picture %q", text, pieces.Text(0), textOf(whole.Picture(0)))
		}
		lines := strings.Split(text, "\n")
		if len(lines) > Rows+Scrollback {
			t.Fatalf("it has %d lines", len(lines))
		}
		for _, line := range append(lines, whole.Title()) {
			if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || len(line) > Cols*(maxCell+utf8.UTFMax) {
				t.Fatalf("it has the line %q", line)
			}
		}
	})
}
