<?xml version="1.0" encoding="UTF-8"?>
<LandXML xmlns="http://www.landxml.org/schema/LandXML-1.2" version="1.2" date="2027-01-02" time="12:00:00">
  <Units>
    <Metric linearUnit="meter" areaUnit="squareMeter" volumeUnit="cubicMeter" temperatureUnit="celsius" pressureUnit="HPA"/>
  </Units>
  <CoordinateSystem epsgCode="25832"/>
  <Alignments>
    <Alignment name="Example road" length="200" staStart="0">
      <CoordGeom>
        <Line length="50">
          <Start>5703000.000000 412000.000000</Start>
          <End>5703025.000000 412043.301270</End>
        </Line>
        <Curve rot="ccw" radius="300" length="150">
          <Start>5703025.000000 412043.301270</Start>
          <Center>5703284.807621 411893.301270</Center>
          <End>5703128.718814 412149.497063</End>
        </Curve>
      </CoordGeom>
      <Profile>
        <ProfAlign name="Design">
          <PVI>0 96</PVI>
          <ParaCurve length="80">70 97.4</ParaCurve>
          <PVI>200 95.45</PVI>
        </ProfAlign>
      </Profile>
    </Alignment>
  </Alignments>
</LandXML>
