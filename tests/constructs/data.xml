<cases xmlns:t="urn:t">
  <case fact="a variable is read only once it is set" gives="!uninitializedVariable">
    <show>$unset</show>
  </case>

  <case fact="a message is sent only once all its parts are set" gives="!uninitializedVariable">
    <set to="$pair.v">1</set>
    <invoke partnerLink="partner" operation="pair" inputVariable="pair" outputVariable="pair"/>
  </case>

  <case fact="a message with unset parts can be copied whole" gives="1">
    <set to="$pair.v">1</set>
    <scope>
      <variables><variable name="twin" messageType="t:Pair"/></variables>
      <sequence>
        <assign><copy><from variable="pair"/><to variable="twin"/></copy></assign>
        <show>$twin.v</show>
      </sequence>
    </scope>
  </case>

  <case fact="an inner variable hides an outer one and starts from its initialiser" gives="70">
    <scope>
      <variables><variable name="n" type="xs:int"><from>7</from></variable></variables>
      <show>$n</show>
    </scope>
    <show>$n</show>
  </case>

  <case fact="simple types are read as XPath types" gives="false">
    <scope>
      <variables><variable name="b" type="xs:boolean"><from>'false'</from></variable></variables>
      <show>boolean($b)</show>
    </scope>
  </case>

  <case fact="a scope's variables start unset each time" gives="!uninitializedVariable">
    <forEach counterName="i" parallel="no">
      <startCounterValue>1</startCounterValue><finalCounterValue>2</finalCounterValue>
      <scope>
        <variables><variable name="own" type="xs:int"/></variables>
        <if><condition>$i = 1</condition><set to="$own">1</set><else><show>$own</show></else></if>
      </scope>
    </forEach>
  </case>

  <case fact="a failed initialiser faults outside its scope" gives="!scopeInitializationFailure">
    <scope>
      <variables><variable name="own" type="xs:int"><from>$unset</from></variable></variables>
      <faultHandlers><catchAll><say>x</say></catchAll></faultHandlers>
      <empty/>
    </scope>
  </case>

  <case fact="a copy is a value, not a reference" gives="19">
    <assign><copy><from variable="order"/><to variable="other"/></copy></assign>
    <set to="$other/item[1]">9</set>
    <show>concat($order/item[1], $other/item[1])</show>
  </case>

  <case fact="queries select within a variable, on either side" gives="2">
    <assign><copy><from variable="order"><query>item[2]</query></from><to variable="order"><query>@id</query></to></copy></assign>
    <show>$order/@id</show>
  </case>

  <case fact="an element copy replaces attributes and children, and keeps the target's name" gives="order0a">
    <assign><copy><from><literal><t:rush xmlns=""><item>a</item></t:rush></literal></from><to variable="order"/></copy></assign>
    <show>concat(local-name($order), count($order/@id), $order)</show>
  </case>

  <case fact="text replaces an element's children and keeps its attributes" gives="oa">
    <set to="$order">'a'</set>
    <show>concat($order/@id, $order)</show>
  </case>

  <case fact="keepSrcElementName allows a member of the substitution group" gives="rush">
    <assign><copy keepSrcElementName="yes"><from><literal><t:rush/></literal></from><to variable="order"/></copy></assign>
    <show>local-name($order)</show>
  </case>

  <case fact="keepSrcElementName refuses any other name for a variable" invalid="yes" gives="!mismatchedAssignmentFailure">
    <assign><copy keepSrcElementName="yes"><from><literal><t:error/></literal></from><to variable="order"/></copy></assign>
  </case>

  <case fact="a message is copied only to its own type" invalid="yes" gives="!mismatchedAssignmentFailure">
    <assign><copy><from variable="in"/><to variable="pair"/></copy></assign>
  </case>

  <case fact="a source must select a node" gives="!selectionFailure">
    <set to="$n">$order/item[3]</set>
  </case>

  <case fact="a source must not select two" gives="!selectionFailure">
    <set to="$n">$order/item</set>
  </case>

  <case fact="a target must select a node" gives="!selectionFailure">
    <set to="$order/item[3]">1</set>
  </case>

  <case fact="ignoreMissingFromData skips a copy of nothing" gives="0">
    <assign><copy ignoreMissingFromData="yes"><from>$order/item[3]</from><to variable="n"/></copy></assign>
    <show>$n</show>
  </case>

  <case fact="later copies see earlier ones" gives="2">
    <assign>
      <copy><from>1</from><to variable="n"/></copy>
      <copy><from>$n * 2</from><to variable="n"/></copy>
    </assign>
    <show>$n</show>
  </case>

  <case fact="an assign that faults changes nothing" gives="0">
    <scope>
      <faultHandlers><catchAll><show>$n</show></catchAll></faultHandlers>
      <assign>
        <copy><from>5</from><to variable="n"/></copy>
        <copy><from>$unset</from><to variable="n"/></copy>
      </assign>
    </scope>
  </case>

  <case fact="properties are read and written through their aliases" gives="11">
    <assign><copy><from variable="in" property="t:key"/><to variable="order" property="t:key"/></copy></assign>
    <show>concat($order/@id, bpel:getVariableProperty('order', 't:key'))</show>
  </case>

  <case fact="validate accepts valid data" gives="a">
    <validate variables="order in n"/>
    <say>a</say>
  </case>

  <case fact="validate refuses invalid data" gives="!invalidVariables">
    <set to="$order/item[1]">'x'</set>
    <validate variables="order"/>
  </case>

  <case fact="a validating assign is undone if its result is invalid" gives="1">
    <scope>
      <faultHandlers><catchAll><show>$order/item[1]</show></catchAll></faultHandlers>
      <assign validate="yes"><copy><from>'x'</from><to>$order/item[1]</to></copy></assign>
    </scope>
  </case>

  <case fact="doXslTransform passes parameters" gives="5">
    <show>bpel:doXslTransform('count.xsl', $order, 'plus', 3)</show>
  </case>

  <case fact="a transformation needs one element" gives="!xsltInvalidSource">
    <show>bpel:doXslTransform('count.xsl', $order/item)</show>
  </case>

  <case fact="a transformation needs its stylesheet" gives="!xsltStylesheetNotFound">
    <show>bpel:doXslTransform('missing.xsl', $order)</show>
  </case>

  <case fact="an expression that cannot be evaluated faults" gives="!subLanguageExecutionFault">
    <show>count($n)</show>
  </case>
</cases>
