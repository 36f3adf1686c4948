"""The audit's checks of the drivers behind a loop's outputs."""

from collections.abc import Iterator

from rtloop.host.findings import ADVICE, OK, WARNING, Finding, Subject

# A Raspberry Pi up to the 4, and the 5. Raspberry Pi OS builds both with the parameter on.
_PI_GPIO_DRIVERS = ("pinctrl_bcm2835", "pinctrl_rp1")


def gpio_release(subject: Subject) -> Iterator[Finding]:
    host, check = subject.host, "GPIO release"
    settings = {name: host.read(f"/sys/module/{name}/parameters/persist_gpio_outputs") for name in _PI_GPIO_DRIVERS}
    if persisting := [name for name, setting in settings.items() if setting == "Y"]:
        options = " ".join(f"{name}.persist_gpio_outputs=0" for name in persisting)
        yield Finding(
            check,
            WARNING if subject.ioc_holds("anon_inode:gpio-line") else ADVICE,
            "an output stays driven after its process has died, so a pull resistor cannot make it safe",
            f"give each output a resistor to its safe level, and boot with {options}",
        )
    elif any(settings.values()):
        yield Finding(check, OK, "a released output becomes an input")
