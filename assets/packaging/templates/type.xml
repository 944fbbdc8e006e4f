<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
	<mime-type type="application/x-{{.Name}}">
		<comment>Profile for {{.Name}}</comment>
		<comment xml:lang="fr">Profil pour {{.Name}}</comment>
		<sub-class-of type="text/plain"/>
		<icon name="{{.Name}}"/>
		<glob pattern="*.nbferry"/>
		<!-- Browsers and mail programs add .txt to a text that they save. -->
		<glob pattern="*.nbferry.txt" weight="60"/>
	</mime-type>
</mime-info>
