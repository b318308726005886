@echo off
rem Called by run.cmd and test.cmd: brings uv, and sets ROOT, UV and EXTRA, the extra that suits the NVIDIA driver.
set "ROOT=%~dp0.."
set "UV=%ROOT%\.tools\bin\uv.exe"
if not exist "%UV%" python -m pip install -qq --disable-pip-version-check --target "%ROOT%\.tools" "uv>=0.13,<0.14"
if not exist "%UV%" exit /b 1
set "EXTRA="
rem CUDA 13 needs release 580 of the driver.
for /f "delims=." %%v in ('nvidia-smi --query-gpu^=driver_version --format^=csv^,noheader 2^>nul') do (
    if %%v geq 580 (set "EXTRA=--extra cuda") else (set "EXTRA=--extra cuda12")
)
exit /b 0
