package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"nbferry/assets"
)

func TestArguments(t *testing.T) {
	for line, want := range map[string]arguments{
		"":                       {},
		"-psn_0_4711":            {},
		"course.nbferry":         {file: "course.nbferry"},
		"-- --hidden":            {file: "--hidden"},
		"--hidden --home=/a/b=c": {hidden: true, home: "/a/b=c"},
	} {
		if got, err := readArguments(strings.Fields(line), io.Discard); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", line, got, err)
		}
	}
	if _, err := readArguments([]string{"--hiden"}, io.Discard); err == nil || !strings.Contains(err.Error(), "--hiden") {
		t.Errorf("a misspelt flag gave %v", err)
	}
	p := assets.Product()
	for flag, want := range map[string]string{"--version": p.Name + " " + p.Version + " " + p.ID + "\n", "-h": "--hidden"} {
		var out strings.Builder
		if _, err := readArguments([]string{flag}, &out); !errors.Is(err, errAnswered) || !strings.Contains(out.String(), want) {
			t.Errorf("%s gave %q, %v", flag, &out, err)
		}
	}
}
