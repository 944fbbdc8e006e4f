package native

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/windows"
)

func TestALongNotificationIsCutBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{"": "", "$é&“x": "$é&“x", "abcdef": "abcd…", "abc🙂d": "abc…", "ab🙂cd": "ab🙂…"} {
		var field [6]uint16
		fill(field[:], text)
		assert.Equal(t, want, windows.UTF16ToString(field[:]))
		assert.Zero(t, field[5])
	}
}

func TestIconDataHasTheSizeThatWindowsDeclares(t *testing.T) {
	assert.EqualValues(t, 976, unsafe.Sizeof(iconData{}))
}
