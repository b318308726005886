@echo off
rem Runs the tests on Windows. Those that need X11 or g++ are left out. Arguments go to pytest.
setlocal
call "%~dp0prepare.cmd" || exit /b 1
cd /d "%ROOT%"
set GRAINLESS_OFFLINE=1
"%UV%" run %EXTRA% pytest --ignore tests/app/viewer --ignore tests/gpu/cuda %*
