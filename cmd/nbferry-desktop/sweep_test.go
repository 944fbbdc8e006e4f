//go:build linux && !ci

package main

import "testing"

func TestASweepFromTheFormThroughItsRetry(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	l.choose("Run as a batch job")
	l.fill("Command", "echo rate {rate}; test {rate} = 1 -o -e mended")
	l.fill("How long may it run?", "20 min")
	l.click("Run it many times, with different values")
	l.fill("Values, one name to a line", "rate = 1, 2")
	l.sees("That makes 2 tasks")
	l.click("Submit")
	l.sees("1 of 2 tasks failed")
	l.click("Show tasks")
	l.click("Only those that failed")
	l.click("Output")
	l.sees("\nrate 2")
	l.click("Back")
	l.click("Back")
	user.Run(t, "touch mended")
	l.click("Retry the failed")
	l.sees("2 of 2 finished")
}
