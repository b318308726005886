@echo off
rem Runs grainless from this checkout on Windows, after installing what it needs. Arguments go to grainless.
setlocal
call "%~dp0prepare.cmd" || exit /b 1
"%UV%" run --project "%ROOT%" --no-dev %EXTRA% grainless %*
