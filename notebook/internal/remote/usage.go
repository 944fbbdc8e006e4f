package remote

// Usage reads what a job has measured of itself.
var Usage = load(files, "usage.sh")
