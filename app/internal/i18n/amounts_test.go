package i18n

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBytesAreSpelledOneWay(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0 MB", 1: "1 MB", 500 << 20: "500 MB", 1<<30 - 1: "1 GB", 1536 << 20: "1.5 GB", 4800 << 20: "4.7 GB", 10752 << 20: "10.5 GB", 192700 << 20: "188 GB",
	} {
		assert.Equal(t, want, Bytes(bytes))
	}
	defer SpeakInTest(French)()
	assert.Equal(t, "4,7\u00a0Go", Bytes(4800<<20))
}

func TestDurationsAreExactOrKeepTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration][2]string{
		0:                                  {"", "0 s"},
		840 * time.Millisecond:             {"", "0.8 s"},
		59600 * time.Millisecond:           {"59 s", "1 min"},
		15 * time.Minute:                   {"15 min", "15 min"},
		90*time.Minute + 5*time.Second:     {"1 h 30 min 5 s", "1 h 30 min"},
		day + 30*time.Minute:               {"1 day 30 min", "1 day"},
		2*day + time.Hour + 30*time.Minute: {"2 days 1 h 30 min", "2 days 1 h"},
	} {
		assert.Equal(t, want, [2]string{Duration(d), RoughDuration(d)})
	}
}
