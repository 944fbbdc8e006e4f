; The installer for Windows. It has the pages, the Start menu entry and the entry in Settings > Apps, and
; leaves the rest to "nbferry setup", since a string here holds 1024 characters and a PATH may have more.
Target amd64-unicode
SetCompressor /SOLID lzma
RequestExecutionLevel user
ManifestDPIAware true
ManifestSupportedOS Win10
AllowSkipFiles off

!define NAME "{{.Name}}"
!define VERSION "{{.Version}}"
!define APPS "Software\Microsoft\Windows\CurrentVersion\Uninstall\{{.ID}}"
!define WINDOW "$INSTDIR\nbferry-desktop.exe"
!define ANSWER "$PLUGINSDIR\answer.txt"
!define RELEASE "$PLUGINSDIR\release"

Name "${NAME}"
OutFile nbferry-setup.exe
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
InstallDirRegKey HKCU "${APPS}" InstallLocation
BrandingText "${NAME} ${VERSION}"
ShowInstDetails nevershow
ShowUninstDetails nevershow

VIProductVersion "${VERSION}.0"
VIAddVersionKey /LANG=0 ProductName "${NAME}"
VIAddVersionKey /LANG=0 ProductVersion "${VERSION}"
VIAddVersionKey /LANG=0 FileVersion "${VERSION}"
VIAddVersionKey /LANG=0 FileDescription "${NAME} setup"
VIAddVersionKey /LANG=0 LegalCopyright ""

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

Var Status
Var Detail
Var Running
Var FinishText
Var FinishChoice

!define MUI_ICON icon.ico
!define MUI_UNICON icon.ico
!define MUI_WELCOMEFINISHPAGE_BITMAP side.bmp
!define MUI_UNWELCOMEFINISHPAGE_BITMAP side.bmp
!define MUI_WELCOMEFINISHPAGE_BITMAP_STRETCH NoStretchNoCropNoAlign
!define MUI_UNWELCOMEFINISHPAGE_BITMAP_STRETCH NoStretchNoCropNoAlign

!define MUI_WELCOMEPAGE_TITLE "$(welcome-title)"
!define MUI_WELCOMEPAGE_TEXT "$(welcome)"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_NOREBOOTSUPPORT
!define MUI_FINISHPAGE_TITLE "$(finish-title)"
!define MUI_FINISHPAGE_TEXT "$FinishText"
!define MUI_FINISHPAGE_TEXT_LARGE
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_TEXT "$FinishChoice"
!define MUI_FINISHPAGE_RUN_FUNCTION Open
!define MUI_PAGE_CUSTOMFUNCTION_SHOW ShowFinish
!insertmacro MUI_PAGE_FINISH

!define MUI_UNCONFIRMPAGE_TEXT_TOP "$(uninstall)"
!define MUI_UNCONFIRMPAGE_TEXT_LOCATION "$(folder)"
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE un.AskAboutJobs
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!define MUI_FINISHPAGE_NOREBOOTSUPPORT
!define MUI_FINISHPAGE_TITLE "$(uninstalled-title)"
!define MUI_FINISHPAGE_TEXT "$(uninstalled)"
!insertmacro MUI_UNPAGE_FINISH

; Windows's display language picks one of these, and else the first.
!include languages.nsh

; Step runs a copy of the command line from outside the installed folder, with a hidden console. It sets $Status and $Detail.
!macro Step ARGUMENTS
	SetDetailsPrint none
	Delete "${ANSWER}"
	nsExec::Exec '"${RELEASE}\nbferry.exe" setup --answer "${ANSWER}" ${ARGUMENTS}'
	Pop $Status
	StrCpy $Detail ""
	ClearErrors
	FileOpen $0 "${ANSWER}" r
	${DoUntil} ${Errors}
		FileReadUTF16LE $0 $1
		StrCpy $Detail "$Detail$1"
	${Loop}
	FileClose $0
	${If} $Status == error
		StrCpy $Detail "$(no-start)"
	${EndIf}
!macroend

!macro Fail MESSAGE
	MessageBox MB_OK|MB_ICONSTOP "${MESSAGE}" /SD IDOK
	SetErrorLevel 2
	; The temporary folder cannot be deleted while it is the current one.
	SetOutPath "$TEMP"
	Quit
!macroend

!macro Warn MESSAGE
	MessageBox MB_OK|MB_ICONEXCLAMATION "${MESSAGE}" /SD IDOK
	SetErrorLevel 3
!macroend

; Two at once would delete each other's temporary folders.
!macro TakeTurn
	System::Call 'kernel32::CreateMutex(p 0, i 0, t "{{.ID}}.setup") p .r0 ?e'
	Pop $0
	${If} $0 = 183 ; ERROR_ALREADY_EXISTS
		!insertmacro Fail "$(busy)"
	${EndIf}
!macroend

Function .onInit
	${IfNot} ${AtLeastWin10}
		!insertmacro Fail "$(old-windows)"
	${EndIf}
	!insertmacro TakeTurn
FunctionEnd

Section
	SetDetailsPrint none
	InitPluginsDir
	SetOutPath "${RELEASE}"
	ClearErrors
	File /r "files/*"
	WriteUninstaller "${RELEASE}\uninstall.exe"
	${If} ${Errors}
		!insertmacro Fail "$(install-failed)"
	${EndIf}
	; The Start menu entry and the program that is opened at the end inherit this as their current folder.
	SetOutPath "$PROFILE"

	!insertmacro Step 'install "${RELEASE}" "$INSTDIR"'
	${If} $Status != 0
		!insertmacro Fail "$(install-failed)"
	${EndIf}

	${GetSize} "${RELEASE}" "/S=0K" $0 $1 $2
	ClearErrors
	CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "${WINDOW}"
	WriteRegStr HKCU "${APPS}" DisplayName "${NAME}"
	WriteRegStr HKCU "${APPS}" DisplayVersion "${VERSION}"
	WriteRegStr HKCU "${APPS}" DisplayIcon "${WINDOW},0"
	WriteRegStr HKCU "${APPS}" InstallLocation "$INSTDIR"
	WriteRegStr HKCU "${APPS}" UninstallString '"$INSTDIR\uninstall.exe"'
	WriteRegStr HKCU "${APPS}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
	WriteRegDWORD HKCU "${APPS}" EstimatedSize $0
	WriteRegDWORD HKCU "${APPS}" NoModify 1
	WriteRegDWORD HKCU "${APPS}" NoRepair 1
	${If} ${Errors}
		StrCpy $Detail "${WINDOW}"
		!insertmacro Warn "$(entry-failed)"
	${EndIf}
	!insertmacro Step 'register "$INSTDIR"'
	${If} $Status != 0
		!insertmacro Warn "$(register-failed)"
	${EndIf}

	!insertmacro Step running
	StrCpy $Running $Detail
	${If} $Running == ""
		StrCpy $FinishText "$(finish)"
		StrCpy $FinishChoice "$(open)"
	${Else}
		StrCpy $FinishText "$(finish-running)"
		StrCpy $FinishChoice "$(restart)"
	${EndIf}
SectionEnd

; A click on Finish alone must not cut off a notebook or a copy, or close a profile that is being edited.
Function ShowFinish
	${If} $Running != ""
		${NSD_Uncheck} $mui.FinishPage.Run
	${EndIf}
FunctionEnd

Function Open
	${If} $Running != ""
		!insertmacro Step 'quit "$INSTDIR"'
		${If} $Status != 0
			!insertmacro Warn "$(restart-failed)"
			Return
		${EndIf}
	${EndIf}
	Exec '"${WINDOW}"'
FunctionEnd

Function un.onInit
	!insertmacro TakeTurn
	SetOutPath "$TEMP"
	InitPluginsDir
	CreateDirectory "${RELEASE}"
	ClearErrors
	CopyFiles /SILENT "$INSTDIR\nbferry.exe" "${RELEASE}"
	${If} ${Errors}
		StrCpy $Detail "$(no-start)"
		!insertmacro Fail "$(uninstall-failed)"
	${EndIf}
FunctionEnd

Function un.AskAboutJobs
	!insertmacro Step jobs
	${If} $Status == 0
	${AndIf} $Detail != ""
	${AndIf} ${Cmd} `MessageBox MB_YESNO|MB_ICONEXCLAMATION|MB_DEFBUTTON2 "$(jobs)" IDNO`
		SetErrorLevel 1
		Quit
	${EndIf}
FunctionEnd

Section Uninstall
	!insertmacro Step 'uninstall "$INSTDIR"'
	${If} $Status != 0
		!insertmacro Fail "$(uninstall-failed)"
	${EndIf}
	Delete "$INSTDIR\uninstall.exe"
	RMDir "$INSTDIR"
	; A later installation into another folder has taken these over.
	ReadRegStr $0 HKCU "${APPS}" InstallLocation
	${If} $0 == $INSTDIR
	${OrIf} $0 == ""
		Delete "$SMPROGRAMS\${NAME}.lnk"
		DeleteRegKey HKCU "${APPS}"
	${EndIf}
	!insertmacro Step 'unregister "$INSTDIR"'
	${If} $Status != 0
		!insertmacro Warn "$(unregister-failed)"
	${EndIf}
SectionEnd
