package wording

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnErrorIsTranslatedWhenItIsReadAndKeepsItsCause(t *testing.T) {
	err := Errorf("line %d: %w", 3, Errorf("cannot read %q: %w", "line 100%", fs.ErrNotExist))
	require.EqualError(t, err, `line 3: cannot read "line 100%": file does not exist`)

	SetTranslator(strings.NewReplacer("line", "ligne", "cannot read", "impossible de lire").Replace)
	defer translator.Store(nil)
	require.EqualError(t, err, `ligne 3: impossible de lire "line 100%": file does not exist`)
	require.ErrorIs(t, err, fs.ErrNotExist)
}
