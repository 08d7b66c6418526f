package suspect

// How far a clue counts.
const (
	mainClue = 1.0
	sideClue = 0.5
)

// How far a changed file counts.
const (
	ownFile = 1.0
	// copiedFile is vendored or generated. A library's update can be the culprit, but it mentions everything.
	copiedFile = 0.25
	// inertFile is not run by a payload's jobs: documents, unit tests and code for browsers.
	inertFile = 0.1
)

// The most points that each kind of evidence gives.
const (
	// The pull request is in the component that failed, in one with the same owner, or in one of the same family.
	sameComponent = 4.0
	sameOwner     = 3.0
	sameFamily    = 1.5
	// The component's name is only a word in the failure's text.
	mentionedComponent = 2.0
	// The pull request is in the installer and the install failed, or in what only the failed kind of cluster runs.
	sameStage   = 1.5
	sameVariant = 2.0

	// It changes the code that crashed or that reported the failure: that very place, its function, file or package.
	samePlace    = 6.0
	sameFunction = 4.0
	sameFile     = 3.5
	samePackage  = 2.0

	// It adds the failed test, or the words of the error.
	addsTest  = 7.0
	addsError = 5.0
	// Its changed lines or paths have a name from the failure.
	sharesName = 3.0

	// Its title has a name from the failure. Its title, or its diff as a whole, has the failure's words.
	titleName  = 2.5
	titleWords = 3.0
	diffWords  = 2.0

	// Of two changes in the right component, the larger is likelier to have broken it.
	largeChange = 1.0
)

// Factors on the points.
const (
	// inertChange is for a pull request with only inert files.
	inertChange = 0.25
	// revertingChange is for a revert, which brings back code that has passed before.
	revertingChange = 0.6
	// editedLine is for a test's name or an error's words that were there before.
	editedLine = 0.5
	// otherPlatform is for one that is about a platform on which nothing failed.
	otherPlatform = 0.4
	// hugeChange is the number of changed lines from which words and names count less, since some match by chance.
	hugeChange = 2000.0
)

// The points that each confidence needs. See candidate.confidence for its other conditions.
const (
	lowPoints    = 2.5
	mediumPoints = 6.0
	highPoints   = 9.0
	// contestedPoints is what medium needs of a suspect that is not ahead of all others by mediumLead.
	contestedPoints = 7.5
	mediumLead      = 0.5
	// highLead is how far a suspect with high confidence is ahead of the next.
	highLead = 3.0
)
