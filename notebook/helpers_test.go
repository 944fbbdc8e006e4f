package notebook_test

import (
	"context"
	"errors"
	"net"
	"reflect"
	"strings"
	"testing"

	"nbferry/notebook"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.4000s", want, text)
		}
	}
}

func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			at := strings.Index(text, word)
			t.Errorf("%q is in: %s", word, text[max(0, at-100):min(len(text), at+200)])
		}
	}
}

func dialer(address string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) }
}

func folderError(t testing.TB, err error) string {
	t.Helper()
	folder, ok := errors.AsType[*notebook.FolderError](err)
	if !ok {
		t.Fatalf("got %v, want a FolderError", err)
	}
	return folder.Detail
}
