// Package wording lets a program translate what its users are told about their own input. The
// sentences are written in English where they arise. It knows no other language, and no catalogue.
package wording

import (
	"fmt"
	"sync/atomic"
)

var translator atomic.Pointer[func(string) string]

// SetTranslator has every sentence go through translate, which must keep a format's verbs and
// return a sentence that it does not know as it is. Without one, all is English.
func SetTranslator(translate func(english string) string) { translator.Store(&translate) }

// Text translates one sentence.
func Text(english string) string {
	if translate := translator.Load(); translate != nil {
		return (*translate)(english)
	}
	return english
}

// Errorf is fmt.Errorf with a format that is translated when the error is read, so it also suits a package's variables.
func Errorf(format string, args ...any) error {
	return &mistake{english: fmt.Errorf(format, args...), format: format, args: args}
}

type mistake struct {
	english error
	format  string
	args    []any
}

func (m *mistake) Error() string { return fmt.Errorf(Text(m.format), m.args...).Error() }

func (m *mistake) Unwrap() error { return m.english }
