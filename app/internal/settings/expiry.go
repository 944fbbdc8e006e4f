package settings

import (
	"strings"
	"time"

	"nbferry/notebook/wording"
)

// A Date is a day, as 2027-04-30. It may be empty.
type Date string

// ParseDate also takes slashes, dots and single digits, but only with the year first, which no reader can mistake.
func ParseDate(text string) (Date, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", nil
	}
	day, err := time.Parse("2006-1-2", strings.NewReplacer("/", "-", ".", "-").Replace(text))
	if err != nil {
		return "", wording.Errorf("%.40q is not a date; write it like 2027-04-30", text)
	}
	return Date(day.Format(time.DateOnly)), nil
}

// Expiry says whether a cluster's account is still valid.
type Expiry int

// An account is Expiring from a month before its last day.
const (
	Lasting Expiry = iota
	Expiring
	Expired
)

// Expiry compares now with the cluster's Expires.
func (c Cluster) Expiry(now time.Time) Expiry {
	last, err := time.ParseInLocation(time.DateOnly, string(c.Expires), now.Location())
	switch {
	case err != nil || now.Before(last.AddDate(0, 0, -31)):
		return Lasting
	case now.Before(last.AddDate(0, 0, 1)):
		return Expiring
	}
	return Expired
}
