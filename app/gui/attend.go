package gui

// attend has this window ask the questions of a sign-in that a browser's tab asks for. The call ends with
// its broker, and is made again for the one that takes over.
func (u *ui) attend() {
	for again := true; again; again = sleep(u.ctx, settingsInterval) {
		_ = u.service.Attend(u.ctx, u.caller()) // The watch tells of a broker that is gone.
	}
}
