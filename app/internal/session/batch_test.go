package session

import (
	"testing"
)

func TestWorkIsTypedAgainAsItWasMeant(t *testing.T) {
	for want, work := range map[string]Work{
		"cluster:train.py":                   {File: "train.py"},
		"/home/me/train.py":                  {File: "train.py", Source: "/home/me/train.py"},
		"python ~/'my runs/train.py' --fast": {File: "~/my runs/train.py", Arguments: []string{"--fast"}},
	} {
		if got, _ := work.AsTyped(); got != want {
			t.Errorf("%+v is typed as %s, want %s", work, got, want)
		}
	}
}
