package actions

import "nbferry/app/internal/session"

func (a *Actions) Help(string)                {}
func (a *Actions) ViewResult(session.Session) {}
func (a *Actions) Download(session.Session)   {}
