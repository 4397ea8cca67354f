<cases>
  <case fact="an uncaught fault answers the open request" gives="!oops(d)">
    <sequence><set to="$error.error">'d'</set><throw faultName="t:oops" faultVariable="error"/></sequence>
  </case>

  <case fact="name and message type match first" gives="1">
    <scope>
      <faultHandlers>
        <catch faultName="t:oops" faultVariable="f" faultElement="t:error"><say>2</say></catch>
        <catch faultName="t:oops" faultVariable="f" faultMessageType="t:Error"><say>1</say></catch>
        <catchAll><say>6</say></catchAll>
      </faultHandlers>
      <sequence><set to="$error.error">'d'</set><throw faultName="t:oops" faultVariable="error"/></sequence>
    </scope>
  </case>

  <case fact="of catches, then name and element" gives="2">
    <scope>
      <faultHandlers>
        <catch faultName="t:oops"><say>3</say></catch>
        <catch faultName="t:oops" faultVariable="f" faultElement="t:error"><say>2</say></catch>
        <catchAll><say>6</say></catchAll>
      </faultHandlers>
      <sequence><set to="$error.error">'d'</set><throw faultName="t:oops" faultVariable="error"/></sequence>
    </scope>
  </case>

  <case fact="of catches, then name alone" gives="3">
    <scope>
      <faultHandlers>
        <catch faultVariable="f" faultMessageType="t:Error"><say>4</say></catch>
        <catch faultName="t:oops"><say>3</say></catch>
        <catchAll><say>6</say></catchAll>
      </faultHandlers>
      <sequence><set to="$error.error">'d'</set><throw faultName="t:oops" faultVariable="error"/></sequence>
    </scope>
  </case>

  <case fact="of catches, then message type alone" gives="4">
    <scope>
      <faultHandlers>
        <catch faultVariable="f" faultElement="t:error"><say>5</say></catch>
        <catch faultVariable="f" faultMessageType="t:Error"><say>4</say></catch>
        <catchAll><say>6</say></catchAll>
      </faultHandlers>
      <sequence><set to="$error.error">'d'</set><throw faultName="t:oops" faultVariable="error"/></sequence>
    </scope>
  </case>

  <case fact="of catches, then element alone" gives="5">
    <scope>
      <faultHandlers>
        <catch faultVariable="f" faultElement="t:error"><say>5</say></catch>
        <catchAll><say>6</say></catchAll>
      </faultHandlers>
      <sequence><set to="$error.error">'d'</set><throw faultName="t:oops" faultVariable="error"/></sequence>
    </scope>
  </case>

  <case fact="a fault with no data skips catches that want some" gives="6">
    <scope>
      <faultHandlers>
        <catch faultName="t:oops" faultVariable="f" faultMessageType="t:Error"><say>1</say></catch>
        <catchAll><say>6</say></catchAll>
      </faultHandlers>
      <throw faultName="t:oops"/>
    </scope>
  </case>

  <case fact="a catch for the head of a substitution group takes its members" gives="rush">
    <scope>
      <variables><variable name="r" element="t:rush"><from>$order</from></variable></variables>
      <faultHandlers>
        <catch faultVariable="f" faultElement="t:order"><say>rush</say></catch>
      </faultHandlers>
      <throw faultName="t:oops" faultVariable="r"/>
    </scope>
  </case>

  <case fact="rethrow throws the data as it came" gives="!oops(d)">
    <scope>
      <faultHandlers>
        <catch faultVariable="f" faultMessageType="t:Error"><sequence><set to="$f.error">'x'</set><rethrow/></sequence></catch>
      </faultHandlers>
      <sequence><set to="$error.error">'d'</set><throw faultName="t:oops" faultVariable="error"/></sequence>
    </scope>
  </case>

  <case fact="a fault in a handler goes outwards" gives="!again">
    <scope>
      <faultHandlers><catchAll><throw faultName="t:again"/></catchAll></faultHandlers>
      <throw faultName="t:oops"/>
    </scope>
  </case>

  <case fact="exitOnStandardFault exits, and is inherited" gives="!processTerminated">
    <scope exitOnStandardFault="yes">
      <scope>
        <faultHandlers><catchAll><empty/></catchAll></faultHandlers>
        <show>$unset</show>
      </scope>
    </scope>
  </case>

  <case fact="exitOnStandardFault spares joinFailure" gives="a">
    <scope exitOnStandardFault="yes">
      <faultHandlers><catchAll><say>a</say></catchAll></faultHandlers>
      <flow>
        <links><link name="l"/></links>
        <empty><sources><source linkName="l"><transitionCondition>false()</transitionCondition></source></sources></empty>
        <empty><targets><target linkName="l"/></targets></empty>
      </flow>
    </scope>
  </case>

  <case fact="termination goes from the inside out, before the fault handler" gives="iof@1">
    <scope>
      <faultHandlers><catchAll><say>f</say></catchAll></faultHandlers>
      <flow>
        <scope>
          <terminationHandler><say>o</say></terminationHandler>
          <scope>
            <terminationHandler><say>i</say></terminationHandler>
            <sleep>9</sleep>
          </scope>
        </scope>
        <sequence><sleep>1</sleep><throw faultName="t:oops"/></sequence>
      </flow>
    </scope>
  </case>

  <case fact="a fault does not leave a termination handler" gives="a@1">
    <scope>
      <faultHandlers>
        <catch faultName="t:oops"><say>a</say></catch>
      </faultHandlers>
      <flow>
        <scope>
          <terminationHandler><throw faultName="t:again"/></terminationHandler>
          <sleep>9</sleep>
        </scope>
        <sequence><sleep>1</sleep><throw faultName="t:oops"/></sequence>
      </flow>
    </scope>
  </case>

  <case fact="the default termination handler compensates" gives="cf@1">
    <scope>
      <faultHandlers><catchAll><say>f</say></catchAll></faultHandlers>
      <flow>
        <scope>
          <sequence><scope><compensationHandler><say>c</say></compensationHandler><empty/></scope><sleep>9</sleep></sequence>
        </scope>
        <sequence><sleep>1</sleep><throw faultName="t:oops"/></sequence>
      </flow>
    </scope>
  </case>

  <case fact="compensation goes in reverse order" gives="ba">
    <scope>
      <faultHandlers><catchAll><compensate/></catchAll></faultHandlers>
      <sequence>
        <scope><compensationHandler><say>a</say></compensationHandler><empty/></scope>
        <scope><compensationHandler><say>b</say></compensationHandler><empty/></scope>
        <throw faultName="t:oops"/>
      </sequence>
    </scope>
  </case>

  <case fact="compensateScope picks one scope, and repeating it does nothing" gives="a">
    <scope>
      <faultHandlers><catchAll><sequence><compensateScope target="A"/><compensateScope target="A"/></sequence></catchAll></faultHandlers>
      <sequence>
        <scope name="A"><compensationHandler><say>a</say></compensationHandler><empty/></scope>
        <scope><compensationHandler><say>b</say></compensationHandler><empty/></scope>
        <throw faultName="t:oops"/>
      </sequence>
    </scope>
  </case>

  <case fact="compensation sees its scope's last values and the outer ones of now" gives="352515">
    <scope>
      <faultHandlers><catchAll><compensate/></catchAll></faultHandlers>
      <sequence>
        <forEach counterName="i" parallel="no">
          <startCounterValue>1</startCounterValue><finalCounterValue>3</finalCounterValue>
          <scope>
            <compensationHandler><show>concat($i, $n)</show></compensationHandler>
            <empty/>
          </scope>
        </forEach>
        <set to="$n">5</set>
        <throw faultName="t:oops"/>
      </sequence>
    </scope>
  </case>

  <case fact="default handlers compensate inner scopes and rethrow" gives="af">
    <scope>
      <faultHandlers><catchAll><say>f</say></catchAll></faultHandlers>
      <scope>
        <sequence>
          <scope><scope><compensationHandler><say>a</say></compensationHandler><empty/></scope></scope>
          <throw faultName="t:oops"/>
        </sequence>
      </scope>
    </scope>
  </case>

  <case fact="a scope that faulted is not compensated" gives="f">
    <scope>
      <faultHandlers><catchAll><compensate/></catchAll></faultHandlers>
      <sequence>
        <scope>
          <faultHandlers><catchAll><say>f</say></catchAll></faultHandlers>
          <compensationHandler><say>x</say></compensationHandler>
          <throw faultName="t:oops"/>
        </scope>
        <throw faultName="t:oops"/>
      </sequence>
    </scope>
  </case>

  <case fact="an invoke has its own compensation handler" gives="tell(1) a">
    <scope>
      <faultHandlers><catchAll><compensate/></catchAll></faultHandlers>
      <sequence>
        <invoke partnerLink="partner" operation="tell" inputVariable="in"><compensationHandler><say>a</say></compensationHandler></invoke>
        <throw faultName="t:oops"/>
      </sequence>
    </scope>
  </case>

  <case fact="a fault in compensation reaches whoever asked for it" gives="!again">
    <scope>
      <faultHandlers><catchAll><compensate/></catchAll></faultHandlers>
      <sequence>
        <scope><compensationHandler><throw faultName="t:again"/></compensationHandler><empty/></scope>
        <throw faultName="t:oops"/>
      </sequence>
    </scope>
  </case>
</cases>
