package notebook

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"nbferry/notebook/internal/remote"
)

// Output is a redacted part of what a job has printed.
type Output struct {
	Text string
	// Next is where the part ends, and Size where the output does.
	Next, Size int64
}

const (
	outputLimit = 256 << 10
	// outputMargin is read on either side, and is longer than a token with its label.
	outputMargin = 1024
)

// Output reads up to 256 KB from offset on. A negative offset counts from the end.
// It passes over the lines that the job has cut out of its log.
func (s Site) Output(ctx context.Context, j Job, offset int64) (Output, error) {
	return s.output(ctx, j.Session, strconv.Itoa(j.Number), offset)
}

func (s Site) output(ctx context.Context, session, folder string, offset int64) (Output, error) {
	ask := offset - outputMargin
	if offset >= 0 {
		ask = max(0, ask)
	}
	script := remote.New(remote.Requests)
	script.Call("requests", session, folder)
	script.Call("output", session, folder, strconv.FormatInt(ask, 10), strconv.Itoa(outputLimit+2*outputMargin))
	parts, err := s.run(ctx, script)
	if err != nil {
		return Output{}, err
	}
	answer := byName(parts)
	var start, size int64
	_, _ = fmt.Sscan(answer["range"], &start, &size)
	if offset < 0 {
		offset = max(0, size+offset)
	}
	text := answer["text"]
	var cutFrom, cutTo int64
	if _, err := fmt.Sscan(answer["gap"], &cutFrom, &cutTo); err == nil && offset < cutTo && cutTo <= size {
		if offset >= cutFrom {
			return s.output(ctx, session, folder, cutTo)
		}
		text = text[:min(int64(len(text)), max(0, cutFrom-start))]
	}
	from := int(min(max(0, offset-start), int64(len(text))))
	to := partEnd(text, from)
	return Output{
		Text: redactPart(text, strings.TrimSpace(answer["token"]), from, to, storedSecrets(answer["manifest"], answer["request"])...),
		Next: max(offset, start+int64(to)),
		Size: size,
	}, nil
}

// partEnd keeps a part from ending inside a line, or failing that inside a character.
func partEnd(text string, from int) int {
	to := from + outputLimit
	if to >= len(text) {
		return len(text)
	}
	if line := strings.LastIndexByte(text[from:to], '\n'); line >= 0 {
		return from + line + 1
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[to]); back++ {
		to--
	}
	return to
}
